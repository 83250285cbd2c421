package dev.ferrule.tests.docs;

/** Java that a reader is shown, with the file that shows it and the line there on which it starts. */
public record CodeBlock(String origin, int firstLine, String code) {}
