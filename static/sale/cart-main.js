// The entry point for a sale with carts or ranked choices. Other sales do not download their views and text.
import { purchaseCart, startPage } from "./app.js";
import { chineseCartMessages, englishCartMessages } from "./i18n/cart-messages.js";
import { addMessages } from "./i18n/language.js";
import { editCart } from "./model/cart.js";
import { updateState } from "./model/state.js";
import { renderCart } from "./views/cart.js";
import { initChoices, renderChoices } from "./views/choices.js";
import { initRestOffer, renderRestOffer } from "./views/rest-offer.js";

addMessages(englishCartMessages, chineseCartMessages);
updateState({ hasCartViews: true });
startPage([renderCart, renderChoices, renderRestOffer]);
initChoices();
initRestOffer((cart) => {
  editCart({ cart });
  void purchaseCart();
});
