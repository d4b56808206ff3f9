package hearken.interop.kafka;

import org.springframework.context.annotation.Bean;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.stereotype.Component;
import org.springframework.util.backoff.FixedBackOff;

/** A listener without retry topics, whose dead letters have the other family of headers. */
@Component
class Recoverer {

	@Bean
	static DefaultErrorHandler deadLetterAtOnce(KafkaTemplate<?, ?> template) {
		return new DefaultErrorHandler(new DeadLetterPublishingRecoverer(template), new FixedBackOff(0, 0));
	}

	@KafkaListener(id = "plain", groupId = "${interop.prefix}-plain-group", topics = "${interop.prefix}-plain")
	void fail(byte[] body) {
		throw new IllegalStateException("out of stock");
	}

	/** Takes keys of four bytes, so that any other fails before the call. */
	@KafkaListener(id = "keyed", groupId = "${interop.prefix}-keyed-group", topics = "${interop.prefix}-keyed",
			properties = {
					"key.deserializer=org.springframework.kafka.support.serializer.ErrorHandlingDeserializer",
					"spring.deserializer.key.delegate.class=org.apache.kafka.common.serialization.IntegerDeserializer" })
	void accept(byte[] body) {
	}

}
