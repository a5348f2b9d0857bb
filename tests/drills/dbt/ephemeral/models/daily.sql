{{ config(materialized="incremental", incremental_strategy="delete+insert", unique_key="ds") }}

select ds, customer, sum(amount) as amount from {{ ref("new_orders") }} group by 1, 2
