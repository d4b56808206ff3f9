package hearken.interop.rabbit;

import org.springframework.amqp.core.Message;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.rabbit.config.RetryInterceptorBuilder;
import org.springframework.amqp.rabbit.config.SimpleRabbitListenerContainerFactory;
import org.springframework.amqp.rabbit.connection.ConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecoverer;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Component;

/** Listeners that fail every message, which Spring then republishes under "error." and its routing key. */
@Component
class Republisher {

	@Bean
	static SimpleRabbitListenerContainerFactory republishing(ConnectionFactory connections, RabbitTemplate template) {
		return factory(connections, new RepublishMessageRecoverer(template));
	}

	@Bean
	static SimpleRabbitListenerContainerFactory republishingTraces(ConnectionFactory connections, RabbitTemplate template) {
		var recoverer = new RepublishMessageRecoverer(template);
		recoverer.includeStackTrace(true);
		return factory(connections, recoverer);
	}

	@RabbitListener(id = "untraced", queues = "${interop.prefix}-untraced", containerFactory = "republishing")
	@RabbitListener(id = "traced", queues = "${interop.prefix}-traced", containerFactory = "republishingTraces")
	void fail(Message message) {
		throw new IllegalStateException("out of stock in Zürich");
	}

	private static SimpleRabbitListenerContainerFactory factory(ConnectionFactory connections, RepublishMessageRecoverer recoverer) {
		var factory = new SimpleRabbitListenerContainerFactory();
		factory.setConnectionFactory(connections);
		factory.setAutoStartup(false);
		factory.setAdviceChain(RetryInterceptorBuilder.stateless().maxRetries(0).recoverer(recoverer).build());
		return factory;
	}

}
