// Usage: java Writer FILE READY GO END
// Warms up, writes to the FIFO READY, waits for the FIFO GO, appends 5 pages to FILE, and waits for END.
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;

public class Writer {
	static final byte[] PAGE = new byte[4096];

	static void appendPages(FileOutputStream out, int count) throws IOException {
		for (int i = 0; i < count; i++)
			out.write(PAGE);
	}

	static void commit(FileOutputStream out, int count) throws IOException {
		appendPages(out, count);
	}

	static void serve(FileOutputStream out, int count) throws IOException {
		commit(out, count);
	}

	public static void main(String[] arguments) throws IOException {
		try (FileOutputStream nowhere = new FileOutputStream("/dev/null");
		     FileOutputStream out = new FileOutputStream(arguments[0])) {
			for (int i = 0; i < 30000; i++)
				serve(nowhere, 5);
			new FileOutputStream(arguments[1]).close();
			new FileInputStream(arguments[2]).read();
			serve(out, 5);
			out.getFD().sync();
			new FileInputStream(arguments[3]).read();
		}
	}
}
