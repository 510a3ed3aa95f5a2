package peers;

import com.espertech.esper.common.client.EPCompiled;
import com.espertech.esper.common.client.EventSender;
import com.espertech.esper.common.client.configuration.Configuration;
import com.espertech.esper.common.client.util.AccessorStyle;
import com.espertech.esper.compiler.client.CompilerArguments;
import com.espertech.esper.compiler.client.EPCompilerProvider;
import com.espertech.esper.runtime.client.EPRuntime;
import com.espertech.esper.runtime.client.EPRuntimeProvider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;

/** The workloads in Esper's EPL. Each thread has a runtime of its own, so none needs locks. */
final class Esper implements Peer {
  private static final Map<String, Double> REACHES = Map.of("pairs", 30.001, "collision", 100.001);
  private static final String FENCES =
      """
      create table Whereabouts(id int primary key, zones int[primitive]);
      on Event as e merge Whereabouts as w where w.id = e.id
        when not matched then insert select e.id as id, Layer.around(e) as zones
        when matched and not java.util.Arrays.equals(w.zones, Layer.around(e))
          then insert into Moved select Layer.crossed(w.zones, Layer.around(e)) as crossed
          then update set zones = Layer.around(e);
      @name('matches') select * from Moved[crossed@type(Zone)];
      """;
  private static final String SEQUENCE =
      """
      @name('matches') select * from Event(speed > 20 or speed < 5) match_recognize (
        partition by id measures Slow.id as id, Slow.time as stopped pattern (Fast Slow)
        define Fast as Fast.speed > 20, Slow as Slow.speed < 5 and Slow.time - Fast.time <= 10);
      """;
  // Each event meets the earlier ones of its second, so a pair is found once.
  private static final String NEAR =
      """
      @name('matches') select a.id, b.id
      from Event[Partners.probes(*, %1$s)@type(Event)] as a unidirectional,
        Event#ext_timed(time * 1000, 1 sec) as b
      where a.tile = b.tile and a.time = b.time and a.id != b.id
        and Partners.within(a, b, %1$s) %2$s;
      """;

  private final List<EventSender> senders = new ArrayList<>();
  private final ExecutorService threads = Executors.newFixedThreadPool(2);
  private final LongAdder matches = new LongAdder();
  private final double reach;
  private int runs;

  Esper(String job) throws Exception {
    reach = REACHES.getOrDefault(job, 0.0);
    Configuration settings = settings();
    EPCompiled compiled =
        EPCompilerProvider.getCompiler().compile(statements(job), new CompilerArguments(settings));
    // A collision is a match for each of its two vehicles.
    int weight = job.equals("collision") ? 2 : 1;
    for (String name : List.of("first", "second")) {
      EPRuntime runtime = EPRuntimeProvider.getRuntime(name, settings);
      String deployment = runtime.getDeploymentService().deploy(compiled).getDeploymentId();
      runtime
          .getDeploymentService()
          .getStatement(deployment, "matches")
          .addListener((found, gone, statement, from) -> matches.add(weight * found.length));
      senders.add(runtime.getEventService().getEventSender("Event"));
    }
  }

  private String statements(String job) {
    return switch (job) {
      case "filter" -> "@name('matches') select * from Event(Layer.speedsInDistrict(e)) as e";
      case "rules" -> "@name('matches') select * from Event[Layer.speedsIn(*)@type(Zone)]";
      case "fences" -> FENCES;
      case "sequence" -> SEQUENCE;
      case "pairs" -> NEAR.formatted(reach, "");
      case "collision" -> NEAR.formatted(reach, "and Partners.timeToCollision(a, b) < 2");
      default -> throw new IllegalArgumentException("no job is named " + job);
    };
  }

  private static Configuration settings() {
    Configuration settings = new Configuration();
    settings.getCommon().getEventMeta().setDefaultAccessorStyle(AccessorStyle.PUBLIC);
    settings.getCommon().addEventType(Event.class);
    settings.getCommon().addEventType(Zone.class);
    settings.getCommon().addImport(Layer.class);
    settings.getCommon().addImport(Partners.class);
    settings.getRuntime().getThreading().setInternalTimerEnabled(false);
    settings.getRuntime().getThreading().setListenerDispatchPreserveOrder(false);
    settings.getRuntime().getThreading().setInsertIntoDispatchPreserveOrder(false);
    settings.getRuntime().getExecution().setDisableLocking(true);
    return settings;
  }

  @Override
  public Result run(List<Path> files) throws Exception {
    // Deploying again would throw away the warm code, so each run is a new fleet at a later time.
    int shift = 1_000_000 * runs++;
    List<Callable<Void>> feeds = new ArrayList<>();
    for (Path file : files) {
      EventSender sender = senders.get(feeds.size());
      feeds.add(() -> feed(file, shift, sender));
    }
    long start = System.nanoTime();
    for (Future<Void> done : threads.invokeAll(feeds)) {
      done.get();
    }
    return new Result(System.nanoTime() - start, matches.sumThenReset());
  }

  private Void feed(Path file, int shift, EventSender sender) throws IOException {
    try (EventReader reader = new EventReader(Files.newInputStream(file))) {
      for (Event event = reader.read(); event != null; event = reader.read()) {
        event.id += shift;
        event.time += shift;
        event.tile = reach > 0 ? Partners.home(event, reach) : 0;
        sender.sendEvent(event);
      }
    }
    return null;
  }
}
