CREATE SCHEMA raw;
CREATE SCHEMA staging;
CREATE SCHEMA mart;

CREATE TABLE raw.orders (order_id integer, day date, customer_id integer, region text, amount bigint);
CREATE TABLE raw.customers (customer_id integer, name text);
CREATE TABLE staging.orders (LIKE raw.orders);
CREATE TABLE mart.orders (LIKE raw.orders);
CREATE TABLE mart.customers (LIKE raw.customers);
CREATE TABLE mart.region_totals (day date, region text, revenue bigint);
CREATE TABLE mart.daily_revenue (day date, revenue bigint);
CREATE TABLE mart.revenue_to_date (day date, revenue bigint);
