import pytest

from airflow_provider_rentgen.events.naming import from_uri, locate, normalise


@pytest.mark.parametrize(
    ("given", "normal"),
    [
        (("s3a://Lake/", "/raw//Orders/"), ("s3://lake", "raw/Orders")),
        (("s3://lake/raw", "orders"), ("s3://lake", "raw/orders")),
        (("file:/tmp", "orders"), ("file", "/tmp/orders")),
        (("hdfs://node:8020", "data/orders"), ("hdfs://node:8020", "/data/orders")),
        (("jdbc:postgresql://me:secret@DB", "shop.raw.Orders"), ("postgres://db:5432", "shop.raw.Orders")),
        (("abfs://box@account.dfs.example", "a"), ("abfss://box@account.dfs.example", "a")),
        (("snowflake://acme", "shop.raw.orders"), ("snowflake://acme", "SHOP.RAW.ORDERS")),
        (("hive://store", "Shop.Orders"), ("hive://store:9083", "shop.orders")),
        (("My Namespace", "A/b=1"), ("My Namespace", "A/b=1")),
    ],
)
def test_each_dataset_has_one_spelling(given, normal):
    assert normalise(*given) == normal == normalise(*normal)


@pytest.mark.parametrize(
    ("name", "dataset", "partition"),
    [
        ("orders", "orders", None),
        ("orders/2026/part.csv", "orders/2026/part.csv", None),
        ("orders/ds=1/hour=2%3A00", "orders", {"ds": "1", "hour": "2:00"}),
        ("orders/ds=1/part-0.parquet", "orders", {"ds": "1"}),
        ("orders/ds=2026-*/region=eu", "orders", {"region": "eu"}),
        ("orders/*.csv", "orders", {}),
        ("team=a/orders", "team=a/orders", None),
    ],
)
def test_trailing_partitions_leave_the_name(name, dataset, partition):
    assert locate("s3://lake", name) == ("s3://lake", dataset, partition)


@pytest.mark.parametrize(
    ("uri", "name"),
    [
        ("postgres://db/shop/raw/orders", ("postgres://db:5432", "shop.raw.orders")),
        ("bigquery://project/raw/orders", ("bigquery", "project.raw.orders")),
        ("s3://lake/raw/orders.csv", ("s3://lake", "raw/orders.csv")),
        ("file:///tmp/orders", ("file", "/tmp/orders")),
        ("daily orders", ("asset", "daily orders")),
    ],
)
def test_assets_get_the_names_that_producers_use(uri, name):
    assert from_uri(uri) == name
