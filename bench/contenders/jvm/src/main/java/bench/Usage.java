package bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What this process has used. */
final class Usage {
  private Usage() {}

  static long cpuNs() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  /** Returns 0 on systems other than Linux, where the JVM cannot tell. */
  static long peakRssBytes() throws IOException {
    Path status = Path.of("/proc/self/status");
    if (!Files.exists(status)) {
      return 0;
    }
    String peak = Files.readAllLines(status).stream().filter(line -> line.startsWith("VmHWM:")).findAny().orElseThrow();
    return Long.parseLong(peak.replaceAll("\\D", "")) << 10;
  }
}
