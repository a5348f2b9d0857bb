{{ config(materialized="incremental") }}

select * from {{ source("raw", "orders") }} where ds = '{{ env_var("DAY", "1970-01-01") }}'
