# libpq's environment variables name the server and the role.
development:
  adapter: postgresql
  database: shop
test:
  adapter: postgresql
  database: shop_test
