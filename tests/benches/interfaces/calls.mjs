/** Prints the seconds of CPU, on all threads, of the first call and of the quicker of two later ones. */
export async function timeCalls(call, cpuSeconds = processSeconds) {
  const time = async () => {
    const start = await cpuSeconds();
    await call();
    return (await cpuSeconds()) - start;
  };
  console.log(JSON.stringify([await time(), Math.min(await time(), await time())]));
}

function processSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}
