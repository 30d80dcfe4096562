/* The HSM on QEMU's mps2-an386, a Cortex-M4. Frames use UART 0. The board has no flash to write
 * and no generator, so semihosting supplies a file, named on its command line, and /dev/urandom. */
#include <string.h>

#include "pinfold.h"

typedef struct {
    uint32_t data, state, control, interrupts, baud_divider;
} uart;

#define UART ((volatile uart *)0x40004000)
#define CLOCK_100_HZ (*(volatile uint32_t *)0x40028014)
#define CLOCK_25_MHZ (*(volatile uint32_t *)0x40028018)
#define NVIC_ENABLE (*(volatile uint32_t *)0xe000e100)
#define NVIC_UNPEND (*(volatile uint32_t *)0xe000e280)

enum { TX_FULL = 1, RX_FULL = 2 };                             /* state */
enum { TX_ENABLE = 1, RX_ENABLE = 2, RX_INTERRUPT_ENABLE = 8 }; /* control */
enum { RX_INTERRUPT = 2, RX_IRQ = 1 };
enum { OPEN = 1, WRITE = 5, READ = 6, SEEK = 10, COMMAND_LINE = 0x15, EXIT = 0x18 };
enum { MODE_READ = 1, MODE_UPDATE = 3 };

extern uint8_t stack_top[], data_image[], data_start[], data_end[];
extern uint8_t bss_start[], bss_end[];

/* The linker script keeps this out of the SoloKey's RAM, as on a key it is flash. */
static uint8_t flash[2][PINFOLD_PAGE_SIZE] __attribute__((section(".pages")));
static uintptr_t flash_file, random_file;
static uint64_t waited; /* instructions, since they were last counted */

static uintptr_t semihost(uintptr_t operation, uintptr_t *arguments)
{
    register uintptr_t result __asm__("r0") = operation;
    register uintptr_t *block __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(block) : "memory");
    return result;
}

_Noreturn void board_halt(void)
{
    for (;;)
        semihost(EXIT, NULL);
}

static void must(uintptr_t operation, uintptr_t file, uintptr_t first, uintptr_t second)
{
    if (semihost(operation, (uintptr_t[]){file, first, second}))
        board_halt();
}

static uintptr_t open_file(const char *name, uintptr_t mode)
{
    return semihost(OPEN, (uintptr_t[]){(uintptr_t)name, mode, strlen(name)});
}

void board_send(uint8_t byte)
{
    UART->data = byte;
    board_flush();
}

/* How long this waits depends on the host. The loop is in assembly so that its four instructions
 * can be left out of the count. */
void board_flush(void)
{
    uint32_t state, turns = 0;
    __asm__ volatile("1: ldr %0, %2; add %1, #1; tst %0, %3; bne 1b"
                     : "=&r"(state), "+r"(turns)
                     : "m"(UART->state), "i"(TX_FULL)
                     : "cc");
    waited += 4 * (uint64_t)turns;
}

/* Under `-icount shift=7` an instruction takes 128 ns, or 3.2 ticks of the fast clock. That wraps
 * within a long request, and the slow clock says how often. */
uint64_t board_instructions(void)
{
    static uint32_t slow_before, fast_before;
    uint32_t slow = CLOCK_100_HZ, fast = CLOCK_25_MHZ;
    uint64_t roughly = (uint64_t)(slow - slow_before) * 250000;
    int32_t correction = (int32_t)(fast - fast_before - (uint32_t)roughly);
    uint64_t instructions = ((roughly + (uint64_t)correction) * 5 + 8) / 16 - waited;
    slow_before = slow;
    fast_before = fast;
    waited = 0;
    return instructions;
}

void board_random(uint8_t *out, size_t size)
{
    must(READ, random_file, (uintptr_t)out, size);
}

const uint8_t *board_flash_page(unsigned page)
{
    return flash[page];
}

void board_flash_write(unsigned page, size_t offset, const uint8_t word[PINFOLD_WORD_SIZE])
{
    for (size_t i = 0; i < PINFOLD_WORD_SIZE; i++)
        flash[page][offset + i] &= word[i];
}

void board_flash_erase(unsigned page)
{
    memset(flash[page], 0xff, PINFOLD_PAGE_SIZE);
}

void board_flash_sync(void)
{
    must(SEEK, flash_file, 0, 0);
    must(WRITE, flash_file, (uintptr_t)flash, sizeof flash);
}

/* Interrupts stay masked. One that is pending still ends the sleep. */
static uint8_t receive(void)
{
    for (;;) {
        UART->interrupts = RX_INTERRUPT;
        NVIC_UNPEND = RX_IRQ;
        if (UART->state & RX_FULL)
            return (uint8_t)UART->data;
        __asm__ volatile("wfi");
    }
}

static void open_files(void)
{
    char name[64];
    must(COMMAND_LINE, (uintptr_t)name, sizeof name, 0);
    flash_file = open_file(name, MODE_UPDATE);
    random_file = open_file("/dev/urandom", MODE_READ);
    must(READ, flash_file, (uintptr_t)flash, sizeof flash);
}

_Noreturn void reset(void);
_Noreturn void reset(void)
{
    __asm__ volatile("cpsid i");
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));
    open_files();
    pinfold_boot();
    UART->baud_divider = 16;
    UART->control = TX_ENABLE | RX_ENABLE | RX_INTERRUPT_ENABLE;
    (void)UART->data; /* QEMU offers no input until this; at worst it drops a leading delimiter */
    NVIC_ENABLE = RX_IRQ;
    for (;;)
        pinfold_receive(receive());
}

static const struct {
    void *stack;
    void (*handlers[3])(void); /* reset, NMI and hard fault */
} vectors __attribute__((used, section(".vectors"))) = {stack_top, {reset, board_halt, board_halt}};
