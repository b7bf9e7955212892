"""IDs through the ORM SQLAlchemy."""

from sqlalchemy import BigInteger, Column, TypeDecorator, cast, create_engine, func, select
from sqlalchemy.dialects.postgresql import ARRAY, UUID
from sqlalchemy.orm import Session, declarative_base
from sqlalchemy.types import UserDefinedType
from sqlalchemy.schema import CreateTable

from samples import DATABASE_URL, SAMPLES, report_ids, report_order

Base = declarative_base()


class Snowflake(UserDefinedType):
    cache_ok = True

    def get_col_spec(self, **kw):
        return "snowflake"

    def result_processor(self, dialect, coltype):
        return lambda value: None if value is None else int(value)


class SnowflakeArray(TypeDecorator):
    impl = ARRAY(Snowflake)
    cache_ok = True

    def column_expression(self, column):
        return cast(column, ARRAY(BigInteger))


class Customer(Base):
    __tablename__ = "customers"
    id = Column(BigInteger, primary_key=True, server_default=func.snowflake_next())


class Order(Base):
    __tablename__ = "orders"
    id = Column(Snowflake, primary_key=True, server_default=func.snowflake_next())
    customer = Column(BigInteger)
    token = Column(UUID(as_uuid=True), server_default=func.uuid_v4_opaque())
    related = Column(SnowflakeArray)


def report(order):
    report_order(order.id, order.customer, order.token, order.related)


engine = create_engine(DATABASE_URL)
definition = " ".join(str(CreateTable(model.__table__).compile(engine))
                      for model in (Customer, Order))
for column in ["id BIGINT DEFAULT snowflake_next()", "id snowflake DEFAULT snowflake_next()",
               "related snowflake[]"]:
    assert column in definition, definition

for id, customer, token, link in SAMPLES:
    with Session(engine) as session, session.begin():
        session.add(Order(id=id, customer=customer, token=token, related=[id, customer]))
    for condition in [
        Order.id == id,
        Order.customer == customer,
        Order.token == token,
        Order.id == func.snowflake_unmask(cast(link, UUID(as_uuid=True)), "orders"),
    ]:
        # A new session, so that the row comes from the server.
        with Session(engine) as session:
            report(session.scalars(select(Order).where(condition)).one())

with Session(engine) as session, session.begin():
    customer = Customer()
    session.add(customer)
    session.flush()

    order = Order(customer=customer.id)
    session.add(order)
    session.flush()  # sets order.id
    batch = session.scalars(select(func.snowflake_batch(1000))).all()

    report(order)
    report_ids(batch)
engine.dispose()
