/* An ordinary GNU-EFI program that knows nothing of pmckit. `make demo` profiles it. */
#include <efi.h>
#include <efilib.h>

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

#define NOINLINE __attribute__((noinline))

enum {
    LIMIT = 300000
};

static NOINLINE BOOLEAN has_divisor(UINTN number)
{
    for (UINTN divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0)
            return TRUE;
    }
    return FALSE;
}

static NOINLINE UINTN count_by_division(void)
{
    UINTN count = 0;

    for (UINTN number = 2; number < LIMIT; number++)
        count += !has_divisor(number);
    return count;
}

static NOINLINE void cross_out(BOOLEAN *composite, UINTN prime)
{
    for (UINTN multiple = prime * prime; multiple < LIMIT; multiple += prime)
        composite[multiple] = TRUE;
}

static NOINLINE UINTN count_by_sieve(void)
{
    BOOLEAN *composite = AllocateZeroPool(LIMIT);
    UINTN count = 0;

    for (UINTN number = 2; composite && number < LIMIT; number++) {
        if (!composite[number]) {
            cross_out(composite, number);
            count++;
        }
    }
    FreePool(composite);
    return count;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    InitializeLib(image, system);

    const UINTN by_division = count_by_division(), by_sieve = count_by_sieve();

    Print(L"%lu primes by division, %lu by the sieve\n", by_division, by_sieve);
    return by_division == by_sieve ? EFI_SUCCESS : EFI_ABORTED;
}
