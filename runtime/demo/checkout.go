package demo

import (
	"fmt"
	"time"
)

type product struct {
	name  string
	cents int
}

var products = []product{
	{"merino base layer", 6400}, {"two-person tent", 28900}, {"trail running shoes", 12950},
	{"titanium cook set", 5475}, {"down sleeping bag", 21900}, {"rechargeable headlamp", 3899},
	{"rain shell", 14500}, {"water filter", 4225}, {"folding camp chair", 7990},
}

func (r *traceBuilder) orderID() string { return fmt.Sprintf("ORD-%d", r.between(10000, 99999)) }

// checkout simulates a purchase. A canary release has run for six days, and payments time out
// only there.
func checkout(r *traceBuilder) {
	const stable, canary = "2.3.1", "2.4.0"
	r.entry, r.version, r.tags = codeAt("storefront/checkout/agent.py", "run_checkout", 31), stable, []string{pick(r, "web", "mobile")}
	if r.age < 6*day && r.every(3, 0) {
		r.version = canary
	}
	a := r.agent(pick(r, gpt4o, gpt4o, gpt4oMini), codeAt("storefront/checkout/agent.py", "plan_checkout", 58),
		"You are the checkout assistant of Fernhill Outfitters. Check the cart, charge the saved payment method, and confirm the order in two sentences.")
	item, cart := pick(r, products...), fmt.Sprintf("cart_%d", r.between(1000, 9999))
	r.addMessage("user", fmt.Sprintf(pick(r,
		"I'm ready to buy the %s in my cart. Use my saved payment method.",
		"Please check out the %s. I need it for a trip next weekend.",
		"Go ahead and order the %s, same address as last time.",
		"Can you place the order for the %s? It's a birthday present."), item.name))

	getCart, total := codeAt("storefront/checkout/cart.py", "get_cart", 22), dollars(item.cents)
	inStock := !r.every(12, 5)
	a.useTool(getCart, object{"cart_id": cart}, object{"items": []string{item.name}, "total": total, "in_stock": inStock})
	if !inStock {
		a.answer("The %s sold out a moment ago, so nothing was charged. Would you like an email when it is back?", item.name)
		return
	}

	charge := codeAt("storefront/payments/gateway.py", "charge_card", 87)
	payment := object{"cart_id": cart, "amount": total, "method": pick(r, "visa", "mastercard", "wallet")}
	if r.version == canary && !r.every(15, 0) {
		a.callTool(charge, payment, spanSpec{duration: 8*time.Second + r.millis(1, 40), failure: fmt.Sprintf(
			"TimeoutError: payment gateway timed out after 8000 ms (request %d)", r.between(100000, 999999))})
		a.answer("The payment failed because our payment provider timed out. Your cart is saved, so please try again shortly.")
		r.failure = "CheckoutError: payment was not completed"
		return
	}
	order, days := r.orderID(), r.between(2, 5)
	a.useTool(charge, payment, object{"status": "paid", "amount": total, "order_id": order, "delivery_days": days})
	a.answer(pick(r,
		"Your %s is ordered, and I charged %s. Order %s should arrive in %d days.",
		"All set: the %s came to %s. Your order number is %s, with delivery in %d days."), item.name, total, order, days)
}
