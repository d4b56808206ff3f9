package hearken.interop;

import java.util.List;

/** Something that the tests can ask for. The name of its bean is its verb. */
@FunctionalInterface
public interface Command {

	String run(List<String> arguments) throws Exception;

}
