package hearken.interop.rabbit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Locale;
import java.util.Objects;

import hearken.interop.Command;

import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Component;

/** Both ends of request and reply. */
@Component
record Calls(ConnectionFactory connections) {

	private static final long PATIENCE_MILLIS = 20_000;

	@RabbitListener(id = "shout", queues = "${interop.prefix}-shout")
	String shout(String request) {
		return request.toUpperCase(Locale.ROOT);
	}

	/** Takes a queue, a body, and "direct" or "temporary" for the way back. Returns the reply. */
	@Bean("rabbit-request")
	Command request() {
		return arguments -> {
			var template = new RabbitTemplate(connections);
			template.setReplyTimeout(PATIENCE_MILLIS);
			template.setUseTemporaryReplyQueues(arguments.get(2).equals("temporary"));
			try {
				var reply = template.sendAndReceive(arguments.get(0), new Message(arguments.get(1).getBytes(UTF_8)));
				return new String(Objects.requireNonNull(reply, "no reply came").getBody(), UTF_8);
			}
			finally {
				template.stop();
			}
		};
	}

}
