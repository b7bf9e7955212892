import java.sql.Array;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.UUID;

/** IDs through JDBC, which turns to binary after five uses of a statement. */
public final class Jdbc {
    private static final String COLUMNS = "id, customer, token, related::bigint[]";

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
