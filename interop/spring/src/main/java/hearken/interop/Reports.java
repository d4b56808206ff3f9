package hearken.interop;

import java.io.PrintStream;

import tools.jackson.databind.json.JsonMapper;

/** Tells the tests what Spring saw, in a line of JSON for each report. */
public final class Reports {

	private record Report(String subject, Object content) {
	}

	private final PrintStream out;

	Reports(PrintStream out) {
		this.out = out;
	}

	public synchronized void send(String subject, Object content) {
		out.writeBytes(JsonMapper.shared().writeValueAsBytes(new Report(subject, content)));
		out.println();
	}

}
