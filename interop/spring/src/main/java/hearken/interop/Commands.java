package hearken.interop;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;

import tools.jackson.databind.json.JsonMapper;

import org.springframework.core.NestedExceptionUtils;
import org.springframework.stereotype.Component;

/** Runs each line of JSON as a {@link Command}, and reports its result under the subject that the line names. */
@Component
record Commands(Map<String, Command> byVerb, Reports reports) {

	private record Request(String subject, String verb, List<String> arguments) {
	}

	private record Result(String value, String error) {
	}

	void serve(InputStream in) throws IOException {
		reports.send("ready", true);
		var lines = new BufferedReader(new InputStreamReader(in, StandardCharsets.UTF_8));
		for (String line; (line = lines.readLine()) != null;) {
			var request = JsonMapper.shared().readValue(line, Request.class);
			new Thread(() -> reports.send(request.subject(), run(request))).start();
		}
	}

	private Result run(Request request) {
		var command = byVerb.get(request.verb());
		if (command == null) {
			return new Result(null, "the verbs are " + byVerb.keySet());
		}
		try {
			return new Result(command.run(request.arguments()), null);
		}
		catch (Exception e) {
			return new Result(null, NestedExceptionUtils.getMostSpecificCause(e).toString());
		}
	}

}
