package peers;

import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateBackendOptions;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs a job on a cluster inside this process, which stays up between runs. */
final class Flink implements Peer {
  private final String job;
  private final Configuration settings = new Configuration();
  private final MiniCluster cluster;

  Flink(String job) throws Exception {
    this.job = job;
    settings.set(StateBackendOptions.STATE_BACKEND, "hashmap");
    for (String part : List.of("jobmanager.bind-host", "taskmanager.bind-host")) {
      settings.setString(part, "127.0.0.1");
    }
    settings.setString("rest.bind-address", "127.0.0.1");
    settings.setString("web.submit.enable", "false");
    settings.setString("restart-strategy.type", "none");
    cluster =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(settings)
                .setCommonBindAddress("127.0.0.1")
                .withRandomPorts()
                .setNumSlotsPerTaskManager(2)
                .build());
    cluster.start();
  }

  @Override
  public Result run(List<Path> files) throws Exception {
    var flow = new StreamExecutionEnvironment(settings);
    flow.setParallelism(files.size());
    flow.setBufferTimeout(-1);
    flow.getConfig().enableObjectReuse();
    var paths =
        files.stream()
            .map(file -> new org.apache.flink.core.fs.Path(file.toUri()))
            .toArray(org.apache.flink.core.fs.Path[]::new);
    WatermarkStrategy<Event> watermarks =
        FlinkJobs.needsEventTime(job) ? FlinkInput.eachSecond() : WatermarkStrategy.noWatermarks();
    FileSource<Event> source = FileSource.forRecordStreamFormat(new FlinkInput(), paths).build();
    DataStream<?> matches = FlinkJobs.build(job, flow.fromSource(source, watermarks, "events"));
    matches.sinkTo(new FlinkTally<>());
    cluster.executeJobBlocking(flow.getStreamGraph().getJobGraph());
    return FlinkTally.take();
  }
}
