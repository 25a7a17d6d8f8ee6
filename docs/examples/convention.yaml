# A two-day convention. The passes share each day's capacity, a T-shirt is an add-on, and members buy a day early.
# docs/how-to/convention.md has the steps. Create or update the sale with:
#   seckill sale apply docs/examples/convention.yaml
id: harbour-con
title: Harbour Comic Convention
description: Two days of artists, panels and cosplay.
opens_at: 2027-03-01T12:00:00+09:00
closes_at: 2027-03-31T12:00:00+09:00
currency: USD
limit_per_buyer: 4
max_line_items: 10
hold_seconds: 600
waiting_list: true
waiting_list_after_sell_out: true
login_url: https://shop.example/login
checkout_url: https://shop.example/checkout
quotas:
  - {id: sat, name: Saturday, stock: 20000, waves: [{at: 2027-03-02T12:00:00+09:00, stock: 5000}]}
  - {id: sun, name: Sunday, stock: 25000}
items:
  - {id: sat-pass, name: Saturday pass, price: 60.00, quotas: [sat]}
  - {id: sun-pass, name: Sunday pass, price: 60.00, quotas: [sun]}
  - {id: weekend, name: Weekend pass, price: 100.00, quotas: [sat, sun]}
  - {id: vip, name: VIP weekend, price: 250.00, quotas: [sat, sun], stock: 200, limit_per_buyer: 2}
  - {id: shirt, name: T-shirt, price: 20.00, stock: 500, requires: [weekend, vip], limit_per_buyer: 3}
presales:
  - {id: members, opens_at: 2027-02-28T12:00:00+09:00, max_units: 5000}
