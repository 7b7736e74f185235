// The TrueType file that CMake has found, so that a run needs no installed font.
asm(".pushsection .rodata\n"
    ".globl tessella_font\n"
    ".hidden tessella_font\n"
    "tessella_font:\n"
    ".incbin \"" TESSELLA_FONT
    "\"\n"
    ".popsection");
