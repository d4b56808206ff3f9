package bench;

import java.io.IOException;
import java.net.URI;
import java.util.Map;
import java.util.function.Consumer;
import org.springframework.amqp.core.MessageListener;
import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.config.RetryInterceptorBuilder;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory.ConfirmType;
import org.springframework.amqp.rabbit.core.RabbitAdmin;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecovererWithConfirms;

/** Spring AMQP at its fastest: a listener set on the container, with no annotations between. */
public final class SpringAmqp {
  private SpringAmqp() {}

  public static void main(String[] args) throws IOException {
    Trial.serve(Map.of("drain", SpringAmqp::drain, "poison", SpringAmqp::poison, "sleep", SpringAmqp::sleep));
  }

  private static void drain(Job job, Meter meter) {
    var tally = new QueueTally(job, meter);
    listen(job, tally, container -> {}, message -> tally.count(message.getBody()));
  }

  private static void poison(Job job, Meter meter) {
    var publishers = connect(job);
    publishers.setPublisherConfirmType(ConfirmType.CORRELATED);
    var recoverer = new RepublishMessageRecovererWithConfirms(
        new RabbitTemplate(publishers), "", job.deadLetters(), ConfirmType.CORRELATED);
    var advice = RetryInterceptorBuilder.stateless().maxRetries(0).recoverer(recoverer).build();
    var tally = new QueueTally(job, meter);
    listen(job, tally, container -> container.setAdviceChain(advice), message -> {
      tally.count(message.getBody());
      if (Order.isFaulty(message.getBody())) {
        throw new IllegalArgumentException("the order is faulty");
      }
    });
    publishers.destroy();
  }

  private static void sleep(Job job, Meter meter) {
    var tally = new QueueTally(job, meter);
    // A container stops only between batches, and 250 of these would take seconds.
    listen(job, tally, container -> container.setBatchSize(10), message -> {
      Trial.sleep(job);
      tally.count(message.getBody());
    });
  }

  private static CachingConnectionFactory connect(Job job) {
    var uri = URI.create(job.brokers().get(0));
    var connections = new CachingConnectionFactory(uri);
    if (uri.getPath().equals("/")) {
      connections.setVirtualHost("/"); // as the Go client reads it; Java's would ask for an empty name
    }
    return connections;
  }

  /** Consumes the queue that the job's group names: the job's own, or in a rehearsal a new one. */
  private static void listen(Job job, QueueTally tally, Consumer<SimpleMessageListenerContainer> adapt, MessageListener listener) {
    var connections = connect(job);
    var container = new SimpleMessageListenerContainer(connections);
    container.setQueueNames(job.group());
    container.setMessageListener(listener);
    container.setConcurrentConsumers(job.workers());
    container.setPrefetchCount(2000);
    container.setBatchSize(250); // messages for each ack
    container.setReceiveTimeout(100); // ms until a batch that is not full is acked
    container.setForceStop(true); // or it would first handle all that is prefetched
    adapt.accept(container);
    container.afterPropertiesSet();

    if (job.group().equals(job.topic())) {
      run(container, tally, () -> {});
    } else {
      var admin = new RabbitAdmin(connections);
      admin.declareQueue(new Queue(job.group(), true, false, false, Map.of("x-expires", 60_000)));
      run(container, tally, () -> fill(job));
      admin.deleteQueue(job.group());
    }
    connections.destroy();
  }

  private static void run(SimpleMessageListenerContainer container, QueueTally tally, Runnable meanwhile) {
    container.start();
    meanwhile.run();
    tally.await();
    container.stop();
  }

  /** Gives a rehearsal its orders, since the job's own can be consumed only once. */
  private static void fill(Job job) {
    var connections = connect(job);
    new RabbitTemplate(connections).execute(channel -> {
      for (int place = 0; place < job.total(); place++) {
        channel.basicPublish("", job.group(), null, QueueTally.standIn(place, job.keys()));
      }
      return null;
    });
    connections.destroy();
  }
}
