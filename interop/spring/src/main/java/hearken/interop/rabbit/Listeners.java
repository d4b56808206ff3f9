package hearken.interop.rabbit;

import java.util.List;
import java.util.Objects;

import hearken.interop.Command;

import org.springframework.amqp.core.MessageListenerContainer;
import org.springframework.amqp.rabbit.listener.RabbitListenerEndpointRegistry;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Component;

/** Starts and stops a listener by its id. The tests declare its queue first. */
@Component
record Listeners(RabbitListenerEndpointRegistry registry) {

	@Bean("rabbit-start")
	Command start() {
		return arguments -> {
			named(arguments).start();
			return null;
		};
	}

	@Bean("rabbit-stop")
	Command stop() {
		return arguments -> {
			named(arguments).stop();
			return null;
		};
	}

	private MessageListenerContainer named(List<String> arguments) {
		var id = arguments.get(0);
		return Objects.requireNonNull(registry.getListenerContainer(id), "no listener has the id " + id);
	}

}
