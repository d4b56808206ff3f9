package hearken.interop.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Locale;

import hearken.interop.Command;
import org.apache.kafka.clients.producer.ProducerRecord;

import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.ConsumerFactory;
import org.springframework.kafka.core.ProducerFactory;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.KafkaMessageListenerContainer;
import org.springframework.kafka.requestreply.ReplyingKafkaTemplate;
import org.springframework.kafka.support.TopicPartitionOffset;
import org.springframework.messaging.handler.annotation.SendTo;
import org.springframework.stereotype.Component;

/** Both ends of request and reply. */
@Component
record Replies(ProducerFactory<byte[], byte[]> producers, ConsumerFactory<byte[], byte[]> consumers) {

	private static final Duration PATIENCE = Duration.ofSeconds(20);

	@KafkaListener(id = "shout", groupId = "${interop.prefix}-shout-group", topics = "${interop.prefix}-shout")
	@SendTo
	byte[] shout(String request) {
		return request.toUpperCase(Locale.ROOT).getBytes(UTF_8);
	}

	/** Takes a topic, a body, a reply topic and perhaps the one partition of it to read. Returns the reply. */
	@Bean("kafka-request")
	Command request() {
		return arguments -> {
			var replyTopic = arguments.get(2);
			var replies = arguments.size() > 3
					? new ContainerProperties(new TopicPartitionOffset(replyTopic, Integer.parseInt(arguments.get(3))))
					: new ContainerProperties(replyTopic);
			replies.setGroupId(replyTopic);

			var template = new ReplyingKafkaTemplate<>(producers, new KafkaMessageListenerContainer<>(consumers, replies));
			template.start();
			try {
				var request = new ProducerRecord<byte[], byte[]>(arguments.get(0), arguments.get(1).getBytes(UTF_8));
				return new String(template.sendAndReceive(request, PATIENCE).get().value(), UTF_8);
			}
			finally {
				template.stop();
				template.destroy();
			}
		};
	}

}
