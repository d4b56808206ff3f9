package hearken.interop;

import java.io.IOException;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** A Spring service that takes {@link Commands} on standard input and writes {@link Reports} to standard output. */
@SpringBootApplication(proxyBeanMethods = false)
public class Main {

	public static void main(String[] args) throws IOException {
		var reports = new Reports(System.out);
		System.setOut(System.err); // keeps the log out of the reports

		var application = new SpringApplication(Main.class);
		application.addInitializers(context -> context.getBeanFactory().registerSingleton("reports", reports));
		application.run(args).getBean(Commands.class).serve(System.in);

		// The input ends with the tests, even if they were killed, so the service never outlives them.
		System.exit(0);
	}

}
