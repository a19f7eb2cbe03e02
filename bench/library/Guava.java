import com.google.common.util.concurrent.RateLimiter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** The scenarios "single" and "keyed" of scenarios.hpp, for Guava's RateLimiter. */
public final class Guava {
  /** Permits a second that admit all that one thread can ask. */
  private static final double WIDE = 1e9;

  private static final double WARM_UP_SECONDS = 0.4;
  private static final int BATCH = 2500;

  /** Unlike a LoadingCache it never forgets a key, and is the faster for that. */
  private static final class Keyed {
    private final ConcurrentHashMap<String, RateLimiter> limiters = new ConcurrentHashMap<>();
    private final double rate;

    Keyed(double rate) {
      this.rate = rate;
    }

    boolean tryAcquire(String key) {
      RateLimiter limiter = limiters.get(key);
      if (limiter == null) limiter = limiters.computeIfAbsent(key, k -> RateLimiter.create(rate));
      return limiter.tryAcquire();
    }
  }

  private record Timing(long admitted, long calls, long nanos) {}

  private static void require(boolean holds, String otherwise) {
    if (!holds) throw new IllegalStateException(otherwise);
  }

  private static void checkLimits() {
    RateLimiter single = RateLimiter.create(1.0 / 60);
    require(single.tryAcquire() && !single.tryAcquire(), "the limiter does not limit");
    Keyed keyed = new Keyed(1.0 / 60);
    require(
        keyed.tryAcquire("a") && !keyed.tryAcquire("a") && keyed.tryAcquire("b"),
        "the keyed limiter does not limit each key");
  }

  private static String key(int number) {
    return "user:" + (100_000_000 + number);
  }

  /** Shuffled passes over the keys, each string made in the order of its use. */
  private static String[] passes(int keys) {
    List<Integer> numbers = new ArrayList<>();
    for (int number = 0; number < keys; ++number) numbers.add(number);
    List<String> order = new ArrayList<>();
    Random random = new Random(keys);
    while (order.size() < 100_000) {
      Collections.shuffle(numbers, random);
      for (int number : numbers) order.add(key(number));
    }
    for (String key : order) key.hashCode();
    return order.toArray(String[]::new);
  }

  private static int batch(String[] keys, int first, Predicate<String> decide) {
    int admitted = 0;
    for (int i = first; i < first + BATCH; ++i) admitted += decide.test(keys[i]) ? 1 : 0;
    return admitted;
  }

  private static Timing time(String[] keys, double seconds, Predicate<String> decide) {
    long admitted = 0;
    long calls = 0;
    long start = System.nanoTime();
    for (; System.nanoTime() - start < seconds * 1e9; calls += BATCH) {
      admitted += batch(keys, (int) (calls / BATCH % (keys.length / BATCH)) * BATCH, decide);
    }
    return new Timing(admitted, calls, System.nanoTime() - start);
  }

  private static long liveBytes() {
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  public static void main(String[] arguments) {
    Map<String, String> options = new HashMap<>();
    for (String argument : arguments) {
      String[] parts = argument.split("=", 2);
      options.put(parts[0], parts[1]);
    }
    checkLimits();
    String[] keys = new String[BATCH];
    String bytes = "";
    Predicate<String> decide;
    if (options.get("scenario").equals("single")) {
      RateLimiter limiter = RateLimiter.create(WIDE);
      decide = key -> limiter.tryAcquire();
    } else {
      int count = Integer.parseInt(options.get("keys"));
      keys = passes(count);
      long before = liveBytes();
      Keyed keyed = new Keyed(WIDE);
      for (int number = 0; number < count; ++number) {
        require(keyed.tryAcquire(key(number)), "a call was refused while the table was filled");
      }
      bytes = ",\"bytes\":" + (double) (liveBytes() - before) / count;
      decide = keyed::tryAcquire;
    }
    time(keys, WARM_UP_SECONDS, decide);
    Timing timing = time(keys, Double.parseDouble(options.get("seconds")), decide);
    System.out.printf(
        Locale.ROOT,
        "{\"admitted\":%d,\"refused\":%d,\"errors\":0,\"ns\":%f%s}%n",
        timing.admitted(),
        timing.calls() - timing.admitted(),
        (double) timing.nanos() / timing.calls(),
        bytes);
  }
}
