/* A JVM's main thread sorts, among the JVM's own threads.
 * needs: javac
 * build: javac -d . $SOURCE
 * run: -- java -Xmn512m Sorter
 * first: rankScores
 * forbid: G1 Service|PlatformMonitor|Parker|0x0000 */
import java.util.Arrays;
import java.util.Random;

public class Sorter {
	static long rankScores(Random random) {
		long[] scores = random.longs(300000).toArray();
		Arrays.sort(scores);
		return scores[0];
	}

	public static void main(String[] args) {
		long sum = 0;
		for (int i = 0; i < 25; i++) sum += rankScores(new Random(i));
		System.out.println(sum);
	}
}
