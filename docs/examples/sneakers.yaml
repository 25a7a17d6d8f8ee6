# 100 pairs in six sizes, sold by a draw. Entries are accepted for two hours, and unpaid pairs pass to the next
# rank. docs/how-to/sneaker-draw.md has the steps. Create or update the sale with:
#   seckill sale apply docs/examples/sneakers.yaml
id: trail-runner-2
title: Trail Runner 2
description: A light shoe for rough ground.
opens_at: 2027-03-01T10:00:00+01:00
draw_at: 2027-03-01T12:00:00+01:00
draw_beacon: The NIST Randomness Beacon output ten minutes after draw_at
closes_at: 2027-03-01T18:00:00+01:00
currency: EUR
limit_per_buyer: 1
hold_seconds: 1800
login_url: https://shop.example/login
checkout_url: https://shop.example/checkout
items:
  - {id: eu40, name: EU 40, price: 129.00, stock: 10}
  - {id: eu41, name: EU 41, price: 129.00, stock: 15}
  - {id: eu42, name: EU 42, price: 129.00, stock: 25}
  - {id: eu43, name: EU 43, price: 129.00, stock: 25}
  - {id: eu44, name: EU 44, price: 129.00, stock: 15}
  - {id: eu45, name: EU 45, price: 129.00, stock: 10}
