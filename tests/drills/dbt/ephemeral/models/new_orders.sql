{{ config(materialized="ephemeral") }}

select ds, customer, amount from {{ source("raw", "orders") }} where ds = '{{ env_var("DAY", "1970-01-01") }}'
