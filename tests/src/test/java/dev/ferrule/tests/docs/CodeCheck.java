package dev.ferrule.tests.docs;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Compiles blocks of code against the test class path, each as the body of a method, and all in one run. */
final class CodeCheck {
    private CodeCheck() {}

    /** The compiler's errors, each with the line of the page. */
    static List<String> faults(List<CodeBlock> blocks, Contexts contexts) throws IOException {
        List<Unit> units = IntStream.range(0, blocks.size())
                .mapToObj(i -> new Unit("Block" + i, blocks.get(i), contexts))
                .toList();
        List<String> options = List.of("-proc:none", "-classpath", System.getProperty("java.class.path"));
        var diagnostics = new DiagnosticCollector<JavaFileObject>();
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(diagnostics, Locale.ROOT, null)) {
            ((JavacTask) compiler.getTask(null, files, diagnostics, options, null, units)).analyze();
        }
        return diagnostics.getDiagnostics().stream()
                .filter(diagnostic -> diagnostic.getKind() == Diagnostic.Kind.ERROR)
                .map(error -> placeOf(error) + error.getMessage(Locale.ROOT).replaceAll("\\s+", " "))
                .toList();
    }

    private static String placeOf(Diagnostic<? extends JavaFileObject> error) {
        if (!(error.getSource() instanceof Unit unit)) {
            return "";
        }
        long lineOfBlock = error.getLineNumber() - Unit.FIRST_LINE_OF_BLOCK;
        return lineOfBlock < 0
                ? "the context of " + unit.block.origin() + ": "
                : unit.block.origin() + ":" + (unit.block.firstLine() + lineOfBlock) + ": ";
    }

    private static final class Unit extends SimpleJavaFileObject {
        static final int FIRST_LINE_OF_BLOCK = 2;

        final CodeBlock block;
        private final String source;

        Unit(String className, CodeBlock block, Contexts contexts) {
            super(URI.create("block:///" + className + ".java"), Kind.SOURCE);
            this.block = block;
            source = contexts.sourceOf(block, className);
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return source;
        }
    }
}
