import java.sql.Array;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Arrays;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.UUID;

/** IDs through JDBC, which turns to binary after five uses of a statement. */
public final class Jdbc {
    private static final String COLUMNS = "id, customer, token, related::bigint[]";
    private static final int USES_FOR_BINARY = 7;

    private static void report(PreparedStatement query) throws SQLException {
        try (query; ResultSet row = query.executeQuery()) {
            while (row.next()) {
                long id = row.getLong("id");
                UUID token = row.getObject("token", UUID.class);
                Array related = row.getArray("related"); // selected as related::bigint[]

                String array = related == null ? "" : Arrays.toString((Long[]) related.getArray());
                System.out.printf("%d|%d|%s|%s%n", id, row.getLong("customer"), token,
                        array.replace('[', '{').replace(']', '}').replace(" ", ""));
            }
        }
    }

    private static void find(Connection conn, String condition, Object value) throws SQLException {
        var query = conn.prepareStatement("SELECT " + COLUMNS + " FROM orders WHERE " + condition);
        query.setObject(1, value);
        report(query);
    }

    private static void insertAndFind(Connection conn, String[] sample) throws SQLException {
        long id = Long.parseLong(sample[0]);
        long customer = Long.parseLong(sample[1]);
        UUID token = UUID.fromString(sample[2]);

        try (var insert = conn.prepareStatement("INSERT INTO orders VALUES (?, ?, ?, ?)")) {
            insert.setLong(1, id);
            insert.setLong(2, customer);
            insert.setObject(3, token);
            insert.setObject(4, new long[] {id, customer});
            insert.executeUpdate();
        }
        find(conn, "id = ?", id);
        find(conn, "customer = ?", customer);
        find(conn, "token = ?", token);
        find(conn, "id = snowflake_unmask(?, 'orders')", UUID.fromString(sample[3]));
    }

    private static long insertDefault(Connection conn, String sql) throws SQLException {
        try (var insert = conn.prepareStatement(sql, new String[] {"id"})) {
            insert.executeUpdate();
            ResultSet keys = insert.getGeneratedKeys();
            keys.next();
            return keys.getLong(1);
        }
    }

    private static void expectRow(PreparedStatement query, String ulid) throws SQLException {
        try (query; ResultSet row = query.executeQuery()) {
            if (!row.next() || !ulid.equals(row.getString("id"))) {
                throw new AssertionError("no row has " + ulid + ": " + query);
            }
        }
    }

    private static void findByUlid(Connection conn, String ulid) throws SQLException {
        var query = conn.prepareStatement("SELECT id FROM parcels WHERE id = ?::ulid");
        query.setString(1, ulid);
        expectRow(query, ulid);

        query = conn.prepareStatement("SELECT id FROM parcels WHERE id = ?");
        query.setObject(1, ulid, Types.OTHER);
        expectRow(query, ulid);
    }

    private static void insertAndFindUlid(Connection conn, Properties options) throws SQLException {
        String ulid = "01ARZ3NDEKTSV4RRFFQ69G5FAV";
        var untyped = new Properties(options);
        untyped.setProperty("stringtype", "unspecified");

        try (var other = DriverManager.getConnection(System.getenv("JDBC_URL"), untyped)) {
            var insert = other.prepareStatement("INSERT INTO parcels VALUES (?) RETURNING id");
            insert.setString(1, ulid);
            expectRow(insert, ulid);
        }
        for (int use = 0; use < USES_FOR_BINARY; use++) {
            findByUlid(conn, ulid);
        }
    }

    public static void main(String[] samples) throws SQLException {
        var options = new Properties();
        if (System.getenv("POOLED") != null) {
            options.setProperty("prepareThreshold", "0");
        }

        try (var conn = DriverManager.getConnection(System.getenv("JDBC_URL"), options)) {
            // In autocommit the driver retries, which would hide a lost prepared statement.
            conn.setAutoCommit(false);
            for (String sample : samples) {
                insertAndFind(conn, sample.split(","));
                conn.commit();
            }
            conn.setAutoCommit(true);
            insertAndFindUlid(conn, options);

            long customer = insertDefault(conn, "INSERT INTO customers DEFAULT VALUES");
            find(conn, "id = ?",
                    insertDefault(conn, "INSERT INTO orders (customer) VALUES (" + customer + ")"));

            var ids = new StringJoiner(" ");
            ResultSet batch = conn.createStatement().executeQuery("SELECT snowflake_batch(1000)");
            while (batch.next()) {
                ids.add(Long.toString(batch.getLong(1)));
            }
            System.out.println(ids);
        }
    }
}
