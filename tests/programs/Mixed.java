// Java in several shapes. The argument picks one.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

public class Mixed {
	static long sink;

	static long cpuMillis() {
		return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1000000;
	}

	static long burn(long x) {
		for (int i = 0; i < 20000; i++) x = x * 6364136223846793005L + (x >>> 29); // hot line
		return x;
	}

	static long inlined(long x) { return burn(x) + 1; }

	static void repeat(LongUnaryOperator step, int millis) {
		for (long end = cpuMillis() + millis; cpuMillis() < end;)
			for (int i = 0; i < 20; i++) sink = step.applyAsLong(sink);
	}

	// Calls so short that most samples land in prologues, epilogues and dispatch stubs.
	interface Shape { long grow(long x, int depth); }
	static class Circle implements Shape {
		public long grow(long x, int depth) { return depth == 0 ? x + 1 : SHAPES[1].grow(x, depth - 1); }
	}
	static class Square implements Shape {
		public long grow(long x, int depth) { return depth == 0 ? x + 2 : SHAPES[2].grow(x, depth - 1); }
	}
	static class Star implements Shape {
		public long grow(long x, int depth) { return depth == 0 ? x + 3 : SHAPES[0].grow(x, depth - 1); }
	}
	static final Shape[] SHAPES = { new Circle(), new Square(), new Star() };

	static long dispatch(long x) {
		for (int i = 0; i < 999; i++) x = SHAPES[i % 3].grow(x, 5);
		return x;
	}

	// The VM runs a class's initializer from C++, so there are native frames in between.
	static class Lazy {
		static { repeat(Mixed::inlined, 100); }
	}

	static void throughTheVm() throws Exception { Class.forName("Mixed$Lazy"); }

	// Is loaded again and again under other names, and unloaded, so that its memory is reused.
	public static class Tenant100 {
		public static long work100(long x) {
			for (int i = 0; i < 300000; i++) x = x * 6364136223846793005L + (x >>> 29);
			return x;
		}
	}

	static void reuse() throws Throwable {
		String image = new String(Files.readAllBytes(Path.of("Mixed$Tenant100.class")), "ISO-8859-1");
		for (int number = 100; number < 115; number++) {
			byte[] bytes = image.replace("Tenant100", "Tenant" + number)
				.replace("work100", "work" + number).getBytes("ISO-8859-1");
			Class<?> tenant = new ClassLoader() {
				Class<?> define() { return defineClass(null, bytes, 0, bytes.length); }
			}.define();
			MethodHandle work = MethodHandles.publicLookup().findStatic(
				tenant, "work" + number, MethodType.methodType(long.class, long.class));
			for (long end = cpuMillis() + 20; cpuMillis() < end;) sink = (long)work.invokeExact(sink);
			// dwell reads names a little after it takes a sample.
			Thread.sleep(60);
			System.gc();
		}
	}

	static void napThenBurn() {
		for (int i = 0; i < 5; i++) {
			LockSupport.parkNanos(1000000);
			for (int round = 0; round < 500; round++) sink = burn(sink);
		}
	}

	// By reflection, since this is compiled for JDK 11.
	static void inVirtualThread(Runnable task) throws Exception {
		((Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
	}

	public static void main(String[] args) throws Throwable {
		switch (args[0]) {
		case "kinds":
			repeat(Mixed::inlined, 200);
			throughTheVm();
			Thread named = new Thread(() -> repeat(Mixed::dispatch, 300), "a-pool-of-workers-number-7");
			named.start();
			named.join();
			break;
		case "virtual":
			inVirtualThread(Mixed::napThenBurn);
			break;
		case "reuse":
			reuse();
			break;
		default:
			System.out.println("ready");
			System.in.read();
		}
		Thread.sleep(100); // The last names are read while the VM is still there.
	}
}
