-- Views for the café's reports
CREATE OR REPLACE VIEW mart.revenue_eu AS
WITH orders AS (SELECT * FROM staging.orders WHERE region = 'eu')
SELECT order_date, sum(amount_eur) AS revenue FROM orders GROUP BY order_date;

GRANT SELECT ON mart.revenue_eu TO analyst;

CREATE TEMP TABLE best AS SELECT customer_id, ltv FROM mart.customer_ltv WHERE ltv > 100;
INSERT INTO mart.vip (id, value) SELECT customer_id, ltv FROM best;
