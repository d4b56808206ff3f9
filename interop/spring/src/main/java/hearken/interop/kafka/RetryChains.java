package hearken.interop.kafka;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

import hearken.interop.Reports;
import org.apache.kafka.clients.consumer.ConsumerRecord;

import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.retrytopic.RetryTopicHeaders;
import org.springframework.kafka.retrytopic.SameIntervalTopicReuseStrategy;
import org.springframework.kafka.retrytopic.TopicSuffixingStrategy;
import org.springframework.kafka.support.KafkaHeaders;
import org.springframework.messaging.handler.annotation.Header;
import org.springframework.stereotype.Component;

/** Listeners with retry topics that fail every record, and the handler of their dead letters. */
@Component
record RetryChains(Reports reports, Containers containers) {

	/** The header that names the attempt after which Spring leaves the record to Hearken. */
	private static final String HAND_OVER = "hand-over-after";

	record Call(String key, int attempt, long time) {
	}

	/** One family of failure headers. */
	record Failure(String type, String cause, String message, String trace,
			String keyType, String keyMessage, String keyTrace,
			String topic, Integer partition, Long offset, Long timestamp, String timestampType) {
	}

	record Letter(String key, String body, String tenant, String group, Failure plain, Failure retry,
			Integer nextAttempt, BigInteger firstTimestamp, BigInteger due) {
	}

	@RetryableTopic(attempts = "4", backOff = @BackOff(delay = 400, multiplier = 2), numPartitions = "2")
	@KafkaListener(id = "exponential", groupId = "${interop.prefix}-exponential-group",
			topics = "${interop.prefix}-exponential")
	void exponential(ConsumerRecord<byte[], byte[]> record) {
		fail("exponential", record);
	}

	@RetryableTopic(numPartitions = "2")
	@KafkaListener(id = "fixed", groupId = "${interop.prefix}-fixed-group", topics = "${interop.prefix}-fixed")
	void fixed(ConsumerRecord<byte[], byte[]> record) {
		fail("fixed", record);
	}

	/** Changes every naming rule. Its group is the consumer factory's, which gets no suffixes. */
	@RetryableTopic(attempts = "4", backOff = @BackOff(delay = 400, multiplier = 2, maxDelay = 800), numPartitions = "2",
			retryTopicSuffix = "-again", dltTopicSuffix = "-dead",
			topicSuffixingStrategy = TopicSuffixingStrategy.SUFFIX_WITH_INDEX_VALUE,
			sameIntervalTopicReuseStrategy = SameIntervalTopicReuseStrategy.MULTIPLE_TOPICS)
	@KafkaListener(id = "custom", idIsGroup = false, topics = "${interop.prefix}-custom")
	void custom(ConsumerRecord<byte[], byte[]> record) {
		fail("custom", record);
	}

	/** Is here for its dead-letter topic, which Hearken fills. */
	@RetryableTopic(attempts = "2", backOff = @BackOff(delay = 100), numPartitions = "2")
	@KafkaListener(id = "letters", groupId = "${interop.prefix}-letters-group", topics = "${interop.prefix}-letters")
	void letters(ConsumerRecord<byte[], byte[]> record) {
		fail("letters", record);
	}

	@RetryableTopic(attempts = "3", backOff = @BackOff(delay = 100), numPartitions = "2")
	@KafkaListener(id = "retried", groupId = "${interop.prefix}-retried-group", topics = "${interop.prefix}-retried")
	void retried(ConsumerRecord<byte[], byte[]> record) {
		fail("retried", record);
	}

	private void fail(String id, ConsumerRecord<byte[], byte[]> record) {
		var attempts = record.headers().lastHeader(RetryTopicHeaders.DEFAULT_HEADER_ATTEMPTS);
		int attempt = attempts == null ? 1 : ByteBuffer.wrap(attempts.value()).getInt();
		var handOver = record.headers().lastHeader(HAND_OVER);
		if (handOver != null && Integer.parseInt(text(handOver.value())) == attempt) {
			containers.pause(id);
		}
		reports.send("calls to " + id, new Call(text(record.key()), attempt, System.currentTimeMillis()));
		throw new IllegalStateException("out of stock");
	}

	/** Serves as every chain's handler and as an ordinary listener. Spring converts each header to its type. */
	@DltHandler
	@KafkaListener(id = "auditor", groupId = "${interop.prefix}-auditor", topics = "${interop.prefix}-letters-dlt")
	void deadLetter(String body,
			@Header(KafkaHeaders.GROUP_ID) String reader,
			@Header(KafkaHeaders.RECEIVED_TOPIC) String source,
			@Header(KafkaHeaders.RECEIVED_KEY) String key,
			@Header("tenant") String tenant,
			@Header(KafkaHeaders.DLT_ORIGINAL_CONSUMER_GROUP) String group,

			@Header(name = KafkaHeaders.DLT_EXCEPTION_FQCN, required = false) String dltType,
			@Header(name = KafkaHeaders.DLT_EXCEPTION_CAUSE_FQCN, required = false) String dltCause,
			@Header(name = KafkaHeaders.DLT_EXCEPTION_MESSAGE, required = false) String dltMessage,
			@Header(name = KafkaHeaders.DLT_EXCEPTION_STACKTRACE, required = false) String dltTrace,
			@Header(name = KafkaHeaders.DLT_KEY_EXCEPTION_FQCN, required = false) String dltKeyType,
			@Header(name = KafkaHeaders.DLT_KEY_EXCEPTION_MESSAGE, required = false) String dltKeyMessage,
			@Header(name = KafkaHeaders.DLT_KEY_EXCEPTION_STACKTRACE, required = false) String dltKeyTrace,
			@Header(name = KafkaHeaders.DLT_ORIGINAL_TOPIC, required = false) String dltTopic,
			@Header(name = KafkaHeaders.DLT_ORIGINAL_PARTITION, required = false) Integer dltPartition,
			@Header(name = KafkaHeaders.DLT_ORIGINAL_OFFSET, required = false) Long dltOffset,
			@Header(name = KafkaHeaders.DLT_ORIGINAL_TIMESTAMP, required = false) Long dltTimestamp,
			@Header(name = KafkaHeaders.DLT_ORIGINAL_TIMESTAMP_TYPE, required = false) String dltTimestampType,

			@Header(name = KafkaHeaders.EXCEPTION_FQCN, required = false) String type,
			@Header(name = KafkaHeaders.EXCEPTION_CAUSE_FQCN, required = false) String cause,
			@Header(name = KafkaHeaders.EXCEPTION_MESSAGE, required = false) String message,
			@Header(name = KafkaHeaders.EXCEPTION_STACKTRACE, required = false) String trace,
			@Header(name = KafkaHeaders.KEY_EXCEPTION_FQCN, required = false) String keyType,
			@Header(name = KafkaHeaders.KEY_EXCEPTION_MESSAGE, required = false) String keyMessage,
			@Header(name = KafkaHeaders.KEY_EXCEPTION_STACKTRACE, required = false) String keyTrace,
			@Header(name = KafkaHeaders.ORIGINAL_TOPIC, required = false) String topic,
			@Header(name = KafkaHeaders.ORIGINAL_PARTITION, required = false) Integer partition,
			@Header(name = KafkaHeaders.ORIGINAL_OFFSET, required = false) Long offset,
			@Header(name = KafkaHeaders.ORIGINAL_TIMESTAMP, required = false) Long timestamp,
			@Header(name = KafkaHeaders.ORIGINAL_TIMESTAMP_TYPE, required = false) String timestampType,

			@Header(name = RetryTopicHeaders.DEFAULT_HEADER_ATTEMPTS, required = false) Integer nextAttempt,
			@Header(name = RetryTopicHeaders.DEFAULT_HEADER_ORIGINAL_TIMESTAMP, required = false) byte[] firstTimestamp,
			@Header(name = RetryTopicHeaders.DEFAULT_HEADER_BACKOFF_TIMESTAMP, required = false) byte[] due) {

		var plain = new Failure(dltType, dltCause, dltMessage, dltTrace, dltKeyType, dltKeyMessage, dltKeyTrace,
				dltTopic, dltPartition, dltOffset, dltTimestamp, dltTimestampType);
		var retry = new Failure(type, cause, message, trace, keyType, keyMessage, keyTrace,
				topic, partition, offset, timestamp, timestampType);
		reports.send(source + " read by " + reader,
				new Letter(key, body, tenant, group, plain, retry, nextAttempt, number(firstTimestamp), number(due)));
	}

	private static String text(byte[] bytes) {
		return new String(bytes, StandardCharsets.UTF_8);
	}

	private static BigInteger number(byte[] bytes) {
		return bytes == null ? null : new BigInteger(bytes);
	}

}
