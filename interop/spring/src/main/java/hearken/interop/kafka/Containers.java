package hearken.interop.kafka;

import java.util.List;
import java.util.concurrent.CountDownLatch;

import hearken.interop.Command;

import org.springframework.context.annotation.Bean;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.listener.MessageListenerContainer;
import org.springframework.stereotype.Component;

/** Starts and stops a listener by its id, along with those of its retry and dead-letter topics. */
@Component
record Containers(KafkaListenerEndpointRegistry registry) {

	@Bean("kafka-start")
	Command start() {
		return arguments -> {
			for (var container : of(arguments.get(0))) {
				container.resume();
				container.start();
			}
			return null;
		};
	}

	/** Returns when the consumers have committed and left their groups. */
	@Bean("kafka-stop")
	Command stop() {
		return arguments -> {
			var running = of(arguments.get(0)).stream().filter(MessageListenerContainer::isRunning).toList();
			var stopped = new CountDownLatch(running.size());
			running.forEach(container -> container.stop(stopped::countDown));
			stopped.await();
			return null;
		};
	}

	/** Lets the call in progress finish, and no other begin until the next start. */
	void pause(String id) {
		of(id).forEach(MessageListenerContainer::pause);
	}

	private List<MessageListenerContainer> of(String id) {
		var containers = registry.getListenerContainers().stream()
				.filter(container -> (container.getListenerId() + "-").startsWith(id + "-"))
				.toList();
		if (containers.isEmpty()) {
			throw new IllegalArgumentException("no listener has the id " + id);
		}
		return containers;
	}

}
