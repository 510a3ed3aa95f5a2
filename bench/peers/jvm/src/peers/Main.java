package peers;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * Keeps one peer warm. Each line of standard input names files of events, with tabs between them,
 * and is answered with the seconds taken and the count of matches.
 */
public final class Main {
  private Main() {}

  /** Takes {@code flink|esper JOB [ZONES]}. */
  public static void main(String[] args) {
    // The engines' own threads would keep the process alive.
    try {
      serve(args);
      System.exit(0);
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(1);
    }
  }

  private static void serve(String[] args) throws Exception {
    if (args.length > 2) {
      Layer.load(Path.of(args[2]));
    }
    Peer peer = args[0].equals("esper") ? new Esper(args[1]) : new Flink(args[1]);
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      Peer.Result result = peer.run(Arrays.stream(line.split("\t")).map(Path::of).toList());
      System.gc();
      System.out.println(result.nanoseconds() / 1e9 + " " + result.matches());
    }
  }
}
