{{ config(materialized="table") }}

select ds, customer, sum(amount) as amount from {{ source("raw", "orders") }} group by 1, 2
