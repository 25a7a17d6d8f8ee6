// In-memory stubs for your sessions, payment provider and database. Replace all of them in a real shop.

export const signInResponse = { status: 401, headers: { "WWW-Authenticate": 'Basic realm="shop", charset="UTF-8"' } };

// Returns the HTTP Basic user name, or "" if there is none. It does not check the password.
export function getSignedInUser(request) {
  const credentials = request.headers.authorization?.match(/^Basic (.+)$/)?.[1] ?? "";
  return Buffer.from(credentials, "base64").toString().split(":")[0];
}

const statesByReference = new Map();

function transitionPayment(reference, expectedState, nextState) {
  if (statesByReference.get(reference) !== expectedState) return;
  statesByReference.set(reference, nextState);
  console.log(`payment ${reference} ${nextState}`);
}

// Every method must be idempotent. Real providers accept an idempotency key: pass them the order id.
export const paymentProvider = {
  async findAuthorization(orderID) {
    return statesByReference.has(`auth_${orderID}`) ? `auth_${orderID}` : null;
  },
  async authorizePayment(orderID, total, currency) {
    console.log(`authorizing ${total} ${currency} for order ${orderID}`);
    transitionPayment(`auth_${orderID}`, undefined, "authorized");
    return `auth_${orderID}`;
  },
  // Returns false if the capture is declined, and throws if its outcome is unknown.
  async capturePayment(reference) {
    transitionPayment(reference, "authorized", "captured");
    return statesByReference.get(reference) === "captured";
  },
  async voidAuthorization(reference) {
    transitionPayment(reference, "authorized", "voided");
  },
};

const ordersByID = new Map();

// Webhooks arrive concurrently, so in SQL make this one statement with the condition "version < ?".
export async function saveOrderIfNewer(order) {
  if (order.version <= (ordersByID.get(order.id)?.version ?? 0)) return;
  ordersByID.set(order.id, order);
  const units = order.line_items.map(({ item, quantity, refunded_quantity: refunded }) => {
    return `${quantity - refunded} ${item}`;
  });
  console.log(`order ${order.id} ${order.state}: ${units.join(", ")}`);
}
