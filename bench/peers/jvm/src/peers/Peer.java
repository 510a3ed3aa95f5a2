package peers;

import java.nio.file.Path;
import java.util.List;

/** An engine that is set up for one workload. */
interface Peer {
  record Result(long nanoseconds, long matches) {}

  /** Runs the workload with one thread or slot for each file. No vehicle is in two files. */
  Result run(List<Path> files) throws Exception;
}
