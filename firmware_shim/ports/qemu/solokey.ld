/* A SoloKey's memory, at the addresses of QEMU's board. The link fails if the image is too big. */
MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 256K - 4K /* less the two pages of state */
    RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 48K
    PAGES (rw) : ORIGIN = 0x20100000, LENGTH = 4K
}

ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* The stack comes first, so that an overflow leaves RAM and faults. */
    .stack (NOLOAD) : { . += 16K; stack_top = .; } > RAM
    .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
    data_image = LOADADDR(.data);
    .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > RAM
    .pages (NOLOAD) : { *(.pages) } > PAGES
}
