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


GLUE = "arn:aws:glue:eu-west-1:123"
SPELLINGS = {
    ("snowflake://acme-main", "SHOP.RAW.ORDERS"): [
        ("snowflake://ACME-MAIN.snowflakecomputing.com:443", '"SHOP"."RAW"."ORDERS"'),
        ("jdbc:snowflake://acme-main.privatelink.snowflakecomputing.com/", "shop.raw.orders"),
        ("snowflake://https://acme-main.snowflakecomputing.com", "shop.raw.orders"),
        ("snowflake://acme-main.us-west-1.aws", "shop.raw.orders"),
        ("snowflake://acme-main.privatelink.aws", "shop.raw.orders"),
    ],
    ("snowflake://xy123.eu-west-1.aws", "A.B.C"): [("snowflake://xy123.eu-west-1.snowflakecomputing.com", "a.b.c")],
    ("snowflake://xy123.westeurope.azure", "A.B.C"): [("snowflake://xy123.westeurope.azure.us-west-1.aws", "a.b.c")],
    ("redshift://dwh.eu-west-1:5439", "shop.raw.orders"): [
        ("redshift://dwh.c9x.eu-west-1.redshift.amazonaws.com", "SHOP.Raw.orders"),
        ("redshift://dwh.123.eu-west-1.redshift-serverless.amazonaws.com:5439", 'shop."raw".orders'),
        ("postgres://dwh.c9x.eu-west-1.redshift.amazonaws.com:5439", "shop.raw.Orders"),
        ("jdbc:redshift:iam://dwh:eu-west-1", "shop.raw.orders"),
    ],
    ("databricks://dbc-1.example.com", "main.raw.orders"): [
        ("databricks://https://dbc-1.example.com/", "`main`.`raw`.`Orders`"),
        ("jdbc:databricks://dbc-1.example.com:443", "main.raw.orders"),
    ],
    ("unity-catalog", "main.raw.orders"): [("unity-catalog", "Main.`raw`.Orders")],
    (GLUE, "table/raw/orders"): [
        ("aws:glue:eu-west-1:123", "raw.orders"),
        (f"{GLUE}/", "table/Raw/Orders"),
        (GLUE, "awsdatacatalog.raw.orders"),
        ("asset", f"{GLUE}/awsdatacatalog/raw/orders"),
    ],
    ("bigquery", "acme.raw.Orders"): [
        ("bigquery", "`acme:raw.Orders`"),
        ("bigquery", "projects/acme/datasets/raw/tables/Orders"),
        ("bigquery", "acme.raw.Orders@-3600000"),
        ("asset", "bigquery/acme/raw/Orders"),
        ("asset", "bigquery/acme.raw.Orders"),
    ],
    ("bigquery", "example.com:acme.raw.orders"): [("bigquery", "example.com:acme:raw.orders")],
    ("mssql://db:1433", "shop.dbo.order lines"): [
        ("jdbc:jtds:sqlserver://db", "[shop].[dbo].[Order Lines]"),
        ("mssql://tcp:db,1433", "shop.dbo.order lines"),
    ],
    ("mysql://a:3306,b:3306", "shop.orders"): [
        ("jdbc:mysql:replication://b,a", "shop.`orders`"),
        ("mariadb://a,b:3306", "shop.orders"),
    ],
    ("oracle://db:1521", "DWH.SHOP.ORDERS"): [("jdbc:oracle:thin:@//db", "dwh.shop.orders")],
    ("postgres://db:5432", "shop.raw.a$1"): [("postgresql+psycopg2://me:secret@db", "shop.raw.a$1")],
    ("asset", "bigquery/loaded"): [],
}


@pytest.mark.parametrize("normal", SPELLINGS, ids=str)
def test_producers_spellings_of_one_table_come_out_the_same(normal):
    assert {normalise(*given) for given in (normal, *SPELLINGS[normal])} == {normal}


@pytest.mark.parametrize(
    ("decorator", "partition"),
    [
        ("$20260302", {"_partitiondate": "2026-03-02"}),
        ("$2026030207", {"_partitiondate": "2026-03-02", "_partitionhour": "07"}),
        ("$202603", {"_partition": "202603"}),
        ("$__NULL__", {"_partition": "__NULL__"}),
    ],
)
def test_a_decorator_is_a_partition(decorator, partition):
    assert locate("bigquery", f"acme.raw.orders{decorator}") == ("bigquery", "acme.raw.orders", partition)


@pytest.mark.parametrize(
    "namespace",
    [
        *("bigquery", GLUE, "postgres://db:5432", "snowflake://acme-main.us-west-1.aws", "mssql://db:1433"),
        *("duckdb:///data/shop.duckdb", "duckdb://shop.duckdb", "databricks://dbc-1.example.com", "trino://db:8080"),
        *("redshift://dwh.c9x.eu-west-1.redshift.amazonaws.com:5439", "awsathena://athena.eu-west-1.amazonaws.com"),
    ],
)
@pytest.mark.parametrize("path", ["shop.mart.net%20sales", "shop/mart/net%20sales"], ids=["Airflow 2", "Airflow 3"])
def test_an_asset_of_cosmos_is_its_table(namespace, path):
    assert from_uri(f"{namespace}/{path}") == normalise(namespace, "shop.mart.net sales")
