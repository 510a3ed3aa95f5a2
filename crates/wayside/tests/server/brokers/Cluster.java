import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Future;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/**
 * A Kafka broker and Kafka's own clients in one JVM, since each is slow to start. It obeys a command
 * on each line, says "done" after each but "send", and ends with its input.
 */
public class Cluster {
    static final PrintStream OUT = System.out;
    static Properties client = new Properties();
    static KafkaRaftServer broker;
    static Admin admin;
    static KafkaProducer<String, String> producer;
    static final List<Future<?>> SENT = new ArrayList<>();

    /** Takes the address for its own clients, and the password of the user "wayside". */
    public static void main(String[] arguments) {
        System.setOut(System.err);
        try {
            String scram = "SCRAM-SHA-512=[name=wayside,password=" + arguments[1] + "]";
            String id = Uuid.randomUuid().toString();
            StorageTool.execute(
                    new String[] {"format", "-c", "settings", "-t", id, "--add-scram", scram}, System.err);
            client.put("bootstrap.servers", arguments[0]);
            var lines = new BufferedReader(new InputStreamReader(System.in));
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                obey(line.split(" "));
                if (!line.startsWith("send")) {
                    OUT.println("done");
                }
            }
        } catch (Exception error) {
            error.printStackTrace();
        }
        Runtime.getRuntime().halt(0);
    }

    static void obey(String[] words) throws Exception {
        String topic = words.length > 1 ? words[1] : null;
        int number = words.length > 2 ? Integer.parseInt(words[2]) : 0;
        switch (words[0]) {
            case "start" -> {
                broker = new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps("settings")), Time.SYSTEM);
                broker.startup();
                admin = Admin.create(client);
                producer = producer(Map.of());
            }
            case "stop" -> {
                producer.close();
                admin.close();
                broker.shutdown();
                broker.awaitShutdown();
            }
            case "create" -> admin.createTopics(List.of(new NewTopic(topic, number, (short) 1))).all().get();
            case "grow" -> admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(number))).all().get();
            case "send" -> SENT.add(producer.send(new ProducerRecord<>(topic, number, words[3], words[4])));
            case "flush" -> {
                producer.flush();
                for (var sent : SENT) {
                    sent.get();
                }
            }
            case "transact" -> {
                try (var own = producer(Map.of("transactional.id", "t", "compression.type", "lz4"))) {
                    own.initTransactions();
                    own.beginTransaction();
                    own.send(new ProducerRecord<>(topic, number, words[3], words[4]));
                    own.commitTransaction();
                }
            }
            case "empty" -> admin.deleteRecords(
                    Map.of(new TopicPartition(topic, number), RecordsToDelete.beforeOffset(-1))).all().get();
            case "read" -> read(topic);
            default -> throw new IllegalArgumentException(words[0]);
        }
    }

    static KafkaProducer<String, String> producer(Map<String, Object> own) {
        var settings = new Properties();
        settings.putAll(client);
        // A new partition may refuse the first batch and take the second, and then never the first.
        settings.put("max.in.flight.requests.per.connection", 1);
        settings.putAll(own);
        return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    /** Prints all values, if each is in the partition that Kafka's producer gives its key. */
    static void read(String topic) {
        try (var consumer = new KafkaConsumer<>(client, new StringDeserializer(), new StringDeserializer())) {
            var partitions = consumer.partitionsFor(topic).stream()
                    .map(it -> new TopicPartition(topic, it.partition())).toList();
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            var ends = consumer.endOffsets(partitions);
            while (partitions.stream().anyMatch(it -> consumer.position(it) < ends.get(it))) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    int hash = Utils.murmur2(record.key().getBytes(StandardCharsets.UTF_8));
                    if (Utils.toPositive(hash) % partitions.size() != record.partition()) {
                        throw new IllegalStateException("the wrong partition for " + record.key());
                    }
                    OUT.println(record.value());
                }
            }
        }
    }
}
