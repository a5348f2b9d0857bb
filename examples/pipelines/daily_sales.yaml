name: daily_sales
description: One day's revenue by country and category

parameters:
  shop: shop  # the folder that `rentgen pipeline sample` wrote
  lake: lake
  day:        # no default: each run gives it

steps:
  - name: customers
    type: read
    format: csv
    path: ${shop}/customers.csv
    columns: {customer_id: bigint, email: string, country: string}
  - name: unique_customers
    type: deduplicate
    keys: [customer_id]
  - name: located_customers
    type: fill_missing
    values: {country: unknown}

  - name: products
    type: read
    format: csv
    path: ${shop}/products.csv
    columns: {product_id: bigint, category: string}
  - name: sorted_products
    type: fill_missing
    values: {category: other}

  - name: items
    type: read
    format: csv
    path: ${shop}/order_items.csv
    columns: {order_id: bigint, product_id: bigint, quantity: int, unit_price: "decimal(10,2)"}
  - name: plausible_items
    type: outliers
    column: quantity
    action: drop

  - name: orders
    type: read
    format: csv
    path: ${shop}/orders.csv
    columns: {order_id: bigint, customer_id: bigint, ordered_at: timestamp, status: string}
  - name: orders_of_the_day
    type: filter
    condition: to_date(ordered_at) = ${day} AND status != 'cancelled'
  - name: unique_orders
    type: deduplicate
    keys: [order_id]

  - {name: with_items, type: join, right: plausible_items, keys: [order_id]}
  - {name: with_customers, type: join, right: located_customers, keys: [customer_id]}
  - {name: with_products, type: join, right: sorted_products, keys: [product_id]}
  - name: revenue
    type: aggregate
    by: [country, category]
    columns:
      orders: count(DISTINCT order_id)
      revenue: sum(quantity * unit_price)
  - name: ranked
    type: window
    by: [country]
    order_by: [revenue desc]
    columns: {rank_in_country: rank()}

  - name: sound
    type: check
    min_rows: 1
    rules:
      - {type: completeness, column: country}
      - {type: uniqueness, columns: [country, category]}
      - {type: validity, condition: revenue > 0}
  - name: save
    type: write
    path: ${lake}/daily_sales
    partition:
      dt: ${day}
