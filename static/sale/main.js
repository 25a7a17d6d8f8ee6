// The entry point for a sale without carts or ranked choices.
import { startPage } from "./app.js";
import { loadCartPageIfNeeded } from "./model/cart.js";
import { addObserver } from "./model/state.js";

startPage([]);
addObserver(loadCartPageIfNeeded);
