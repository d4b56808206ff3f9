package bench;

import io.confluent.parallelconsumer.PCRetriableException;
import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelConsumerOptions.ProcessingOrder;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;

/** Confluent's parallel consumer, always in key order. It has no dead letters. */
public final class Parallel {
  private Parallel() {}

  public static void main(String[] args) throws IOException {
    Trial.serve(Map.of(
        "drain", Parallel::drain,
        "json", Parallel::decodeJson,
        "retry", Parallel::retry,
        "sleep", Parallel::sleep));
  }

  private static void drain(Job job, Meter meter) {
    process(job, meter, meter::countKeyed);
  }

  private static void decodeJson(Job job, Meter meter) {
    ObjectReader orders = JsonMapper.shared().readerFor(Order.class);
    process(job, meter, record -> meter.countKeyed(record, orders.<Order>readValue(record.value()).amountCents()));
  }

  private static void retry(Job job, Meter meter) {
    process(job, meter, record -> {
      if (meter.failsOnce(record)) {
        throw new PCRetriableException(); // the one that it does not log
      }
      meter.countKeyed(record);
    });
  }

  private static void sleep(Job job, Meter meter) {
    process(job, meter, record -> {
      Trial.sleep(job);
      meter.countKeyed(record);
    });
  }

  private static void process(Job job, Meter meter, Consumer<ConsumerRecord<String, byte[]>> handler) {
    // Keys are strings, because it tells them apart with equals.
    var consumer = new KafkaConsumer<>(job.consumerConfig(), new StringDeserializer(), new ByteArrayDeserializer());
    var options = ParallelConsumerOptions.<String, byte[]>builder()
        .consumer(consumer)
        .ordering(ProcessingOrder.KEY)
        .maxConcurrency(job.workers())
        .messageBufferSize(10_000) // the default starts at twice the workers, and grows slowly
        .defaultMessageRetryDelay(Duration.ofNanos(job.backoffNs()))
        .build();
    try (var processor = ParallelStreamProcessor.createEosStreamProcessor(options)) {
      processor.subscribe(List.of(job.topic()));
      processor.poll(context -> handler.accept(context.getSingleConsumerRecord()));
      meter.await();
    }
  }
}
