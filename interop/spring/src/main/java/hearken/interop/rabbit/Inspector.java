package hearken.interop.rabbit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

import hearken.interop.Reports;

import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageDeliveryMode;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.stereotype.Component;

/** Reports messages as a Spring listener gets them, with the Java type of each header. */
@Component
record Inspector(Reports reports) {

	record Properties(String contentType, String contentEncoding, String messageId, String correlationId,
			String replyTo, String type, String appId, String expiration, Integer priority, Date timestamp,
			MessageDeliveryMode deliveryMode) {
	}

	record Inspection(String body, Properties properties, Map<String, String> headers) {
	}

	@RabbitListener(id = "inspector", queues = "${interop.prefix}-inspector")
	void inspect(Message message) {
		var p = message.getMessageProperties();
		var properties = new Properties(p.getContentType(), p.getContentEncoding(), p.getMessageId(), p.getCorrelationId(),
				p.getReplyTo(), p.getType(), p.getAppId(), p.getExpiration(), p.getPriority(), p.getTimestamp(),
				p.getReceivedDeliveryMode());
		reports.send("inspection of " + p.getMessageId(),
				new Inspection(new String(message.getBody(), UTF_8), properties, describeAll(p.getHeaders())));
	}

	private static Map<String, String> describeAll(Map<?, ?> table) {
		var described = new TreeMap<String, String>();
		table.forEach((name, value) -> described.put(name.toString(), describe(value)));
		return described;
	}

	private static String describe(Object value) {
		if (value == null) {
			return "null";
		}
		if (value instanceof Map<?, ?> table) {
			return describeAll(table).toString();
		}
		if (value instanceof List<?> array) {
			return array.stream().map(Inspector::describe).toList().toString();
		}
		if (value instanceof byte[] bytes) {
			return "byte[] " + HexFormat.of().formatHex(bytes);
		}
		return value.getClass().getSimpleName() + " " + (value instanceof Date date ? date.toInstant() : value);
	}

}
