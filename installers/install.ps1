# Installs brake for this user on Windows, and puts it on PATH. For PowerShell 5.1 and later.
#
#   BRAKE_DOWNLOAD_URL     the URL or local folder that holds the release's files
#   BRAKE_INSTALL_PREFIX   where the folder `brake` goes; by default %LOCALAPPDATA%\Programs
#   BRAKE_NO_MODIFY_PATH   set it to leave your PATH alone

# In a block, since under `iex` its variables would stay in the user's shell, and `exit` close it.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'  # The bar slows a download many times over.
    $releaseUrl = '@RELEASE_URL@'  # build/publish.py fills this in.
    $archive = 'brake-windows-x86_64.zip'

    function Stop-Install($reason) { throw "brake was not installed. $reason" }

    function Save-File($name) {
        $client = New-Object Net.WebClient  # Invoke-WebRequest reads [ ] in a path as a wildcard.
        try {
            if ($url.Contains('://')) { $client.DownloadFile("$url/$name", (Join-Path $work $name)) }
            else { [IO.File]::Copy((Convert-Path -LiteralPath "$url/$name"), (Join-Path $work $name)) }
        }
        catch { Stop-Install "Could not download $url/$name. $($_.Exception.GetBaseException().Message)" }
        finally { $client.Dispose() }
    }

    function Expand-Checked($into) {
        Save-File 'SHA256SUMS'
        $listed = Get-Content -LiteralPath (Join-Path $work 'SHA256SUMS') |
            Where-Object { $_.EndsWith("  $archive") }
        if (-not $listed) { Stop-Install 'There is no build for Windows in this release.' }
        Save-File $archive
        $file = Join-Path $work $archive
        if ((Get-FileHash -LiteralPath $file -Algorithm SHA256).Hash -ne $listed.Split(' ')[0]) {
            Stop-Install "The checksum of $archive is wrong, so the download is damaged. Try again."
        }
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($file, $into)
    }

    function Add-ToPath($folder) {
        if (($env:PATH -split [IO.Path]::PathSeparator) -notcontains $folder) {
            $env:PATH = $folder + [IO.Path]::PathSeparator + $env:PATH
        }
        # Through the registry, so that entries such as %USERPROFILE%\bin stay unexpanded.
        $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        $path = $key.GetValue('Path', '', 'DoNotExpandEnvironmentNames')
        if (($path -split ';') -notcontains $folder) {
            $key.SetValue('Path', "$folder;$path".TrimEnd(';'), 'ExpandString')
            # Removing a variable, even one that is not there, makes Explorer read them all again.
            [Environment]::SetEnvironmentVariable('BRAKE_INSTALLING', $null, 'User')
        }
    }

    $url = $(if ($env:BRAKE_DOWNLOAD_URL) { $env:BRAKE_DOWNLOAD_URL } else { $releaseUrl }).TrimEnd('/')
    if (-not $url -or $url.StartsWith('@')) {
        # With no release to download, a clone's dist/ or this script's own folder holds the files.
        # A piped script has no folder, and must not take whatever lies in the current one.
        $url = $(if ($PSScriptRoot) { $PSScriptRoot, "$PSScriptRoot/../dist" }) |
            Where-Object { $_ -and (Test-Path -LiteralPath "$_/SHA256SUMS") } | Select-Object -First 1
        if (-not $url) {
            Stop-Install "Run 'python build/release.py' in a clone first, or set BRAKE_DOWNLOAD_URL to a folder that holds a build."
        }
    }
    if (-not $url.Contains('://') -and -not (Test-Path -LiteralPath $url -PathType Container)) {
        Stop-Install "BRAKE_DOWNLOAD_URL is neither a URL nor a folder: $url"
    }
    if ($env:OS -ne 'Windows_NT') { Stop-Install 'On Linux and macOS, run install.sh.' }
    # A 32-bit PowerShell has the true processor in the first. Windows 11 on Arm runs x86-64 programs.
    $processor = @($env:PROCESSOR_ARCHITEW6432, $env:PROCESSOR_ARCHITECTURE) -ne $null | Select-Object -First 1
    if ($processor -notin 'AMD64', 'ARM64') { Stop-Install "There is no build for the processor $processor." }

    $prefix = $env:BRAKE_INSTALL_PREFIX
    if (-not $prefix) { $prefix = Join-Path $env:LOCALAPPDATA 'Programs' }
    if (-not [IO.Path]::IsPathRooted($prefix)) { Stop-Install 'Give BRAKE_INSTALL_PREFIX as a full path.' }
    $folder = Join-Path $prefix 'brake'
    $isThere = Test-Path -LiteralPath $folder
    if ($isThere -and -not (Test-Path -LiteralPath (Join-Path $folder '_internal/BUILD'))) {
        Stop-Install "$folder holds something else. Move it, or set BRAKE_INSTALL_PREFIX."
    }
    $work = Join-Path $prefix ".brake.$([IO.Path]::GetRandomFileName())"
    try { [void][IO.Directory]::CreateDirectory($work) }
    catch { Stop-Install "Cannot write in $prefix. Set BRAKE_INSTALL_PREFIX to a folder of yours." }
    try {
        $new, $old = (Join-Path $work 'new'), (Join-Path $work 'old')
        Expand-Checked $new
        try { $version = & (Join-Path $new 'brake.exe') --version } catch { $version = $null }
        if (-not $version) { Stop-Install "It does not start. Check that programs may run from $prefix." }
        try {
            if ($isThere) { [IO.Directory]::Move($folder, $old) }
            [IO.Directory]::Move($new, $folder)
        } catch {
            if (Test-Path -LiteralPath $old) { [IO.Directory]::Move($old, $folder) }
            Stop-Install "$folder is in use. Close whatever runs brake from there, and try again."
        }
    } finally {
        Remove-Item -LiteralPath $work -Recurse -Force -ErrorAction SilentlyContinue
    }

    "Installed $version in $folder."
    $isOnPath = $false
    if (-not $env:BRAKE_NO_MODIFY_PATH) {
        try { Add-ToPath $folder; $isOnPath = $true } catch { Write-Warning 'Your PATH could not be saved.' }
    }
    if ($isOnPath) { 'It is on PATH in new terminals.' } else { "Add $folder to your PATH." }
    "Next, run 'brake init' in a project. That also upgrades the hooks of an earlier brake."
}
