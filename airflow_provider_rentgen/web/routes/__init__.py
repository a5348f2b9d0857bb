"""Each module here is found by the app, and may define two routers.

`router` is guarded: Airflow's login on every route and, on writes, the custom header and the right to clear tasks.
`producer_router` is not: each of its routes must check a producer's token itself.
"""
