dashboards:
  - name: Revenue by région
    reads: [mart.daily_revenue, mart.region_totals]
    owner: Zoë Müller
    priority: P0
    description: Read by the board, daily
  - name: Customer value
    reads:
      - mart.customer_ltv
      - raw.customers
    owner: analytics
    priority: P2
    description: Lifetime value
services:
  checkout:
    writes: src.orders
    owner: payments
    priority: P1
    description: Takes orders
jobs:
  - name: legacy copy
    reads: mart.big_orders
    writes: s3://archive/big_orders
