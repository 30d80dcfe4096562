/* The HSM as a POSIX process: frames on standard input and output, and flash in a file. */
#define _DEFAULT_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "pinfold.h"

static uint8_t flash[2][PINFOLD_PAGE_SIZE];
static int flash_file;

_Noreturn void board_halt(void)
{
    _exit(1);
}

void board_send(uint8_t byte)
{
    if (putchar_unlocked(byte) == EOF)
        board_halt();
}

void board_flush(void)
{
    if (fflush(stdout))
        board_halt();
}

void board_random(uint8_t *out, size_t size)
{
    if (getentropy(out, size))
        board_halt();
}

const uint8_t *board_flash_page(unsigned page)
{
    return flash[page];
}

void board_flash_write(unsigned page, size_t offset, const uint8_t word[PINFOLD_WORD_SIZE])
{
    for (size_t i = 0; i < PINFOLD_WORD_SIZE; i++)
        flash[page][offset + i] &= word[i]; /* as in flash, a write only clears bits */
}

void board_flash_erase(unsigned page)
{
    memset(flash[page], 0xff, PINFOLD_PAGE_SIZE);
}

void board_flash_sync(void)
{
    if (pwrite(flash_file, flash, sizeof flash, 0) != sizeof flash || fsync(flash_file))
        board_halt();
}

int main(int count, char **arguments)
{
    static char unsent[1 << 16];
    uint8_t received[4096];
    if (count != 2 || (flash_file = open(arguments[1], O_RDWR)) < 0 ||
        read(flash_file, flash, sizeof flash) != sizeof flash) {
        fprintf(stderr, "usage: hsm FLASH, a file of %zu bytes, all 0xff at first\n", sizeof flash);
        return 2;
    }
    setvbuf(stdout, unsent, _IOFBF, sizeof unsent);
    pinfold_boot();
    for (;;) {
        ssize_t size = read(STDIN_FILENO, received, sizeof received);
        if (size == 0 || (size < 0 && errno != EINTR))
            return 0;
        for (ssize_t i = 0; i < size; i++)
            pinfold_receive(received[i]);
    }
}
