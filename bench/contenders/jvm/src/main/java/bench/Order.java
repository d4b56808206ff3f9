package bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Arrays;

/** The body of every record, as in Go's package trial. */
public record Order(
    long id,
    String customer,
    String product,
    int quantity,
    @JsonProperty("amount_cents") long amountCents,
    String currency,
    String address,
    boolean faulty) {

  private static final byte[] FAULTY_SUFFIX = "\"faulty\":true}".getBytes(US_ASCII);
  private static final String KEY_PREFIX = "customer-";

  static boolean isFaulty(byte[] body) {
    return Arrays.equals(body, body.length - FAULTY_SUFFIX.length, body.length, FAULTY_SUFFIX, 0, FAULTY_SUFFIX.length);
  }

  static boolean isDeferred(byte[] body) {
    int space = body.length - 1;
    while (body[space] != ' ') {
      space--;
    }
    return body[space - 1] == '0';
  }

  static long idOf(byte[] body) {
    long id = 0;
    for (int i = "{\"id\":".length(); body[i] != ','; i++) {
      id = id * 10 + body[i] - '0';
    }
    return id;
  }

  static int customerOf(String key) {
    return Integer.parseInt(key, KEY_PREFIX.length(), key.length(), 10);
  }
}
